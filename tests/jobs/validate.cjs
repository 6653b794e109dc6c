// Prints the Khronos validator's errors and warnings about a GLB. The arguments are the validator's folder and the file.
const [validator, file] = process.argv.slice(2);
require(validator)
  .validateBytes(new Uint8Array(require("fs").readFileSync(file)))
  .then((report) => console.log(JSON.stringify(report.issues.messages.filter((each) => each.severity < 2))));
