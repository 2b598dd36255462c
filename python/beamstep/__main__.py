import sys

from beamstep.command import main

if __name__ == "__main__":
    sys.exit(main())
