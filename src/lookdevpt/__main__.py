import sys

from lookdevpt.cli.main import main

sys.exit(main())
