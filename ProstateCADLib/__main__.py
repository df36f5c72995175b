import sys

from ProstateCADLib.cli.main import main

sys.exit(main())
