// The conformance suite cannot send a token, so this adds one. Host, Origin and streaming pass through untouched.
import http from "node:http";

const relay = http.createServer((request, response) => {
  const headers = [...request.rawHeaders, "Authorization", `Bearer ${process.env.TOKEN}`];
  const target = { host: "127.0.0.1", port: process.env.PORT, path: request.url, method: request.method };
  const onward = http.request({ ...target, headers, agent: false }, (answer) => {
    response.writeHead(answer.statusCode, answer.rawHeaders).flushHeaders();
    answer.pipe(response);
  });
  onward.on("error", () => response.destroy());
  response.on("close", () => onward.destroy());
  request.pipe(onward);
});
relay.listen(0, "127.0.0.1", () => console.log(relay.address().port));
