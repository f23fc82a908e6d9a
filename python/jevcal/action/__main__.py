import sys

from jevcal.base.process import start_quickly

if __name__ == "__main__":
    start_quickly()
    from jevcal.action.main import main

    sys.exit(main(sys.argv[1:]))
