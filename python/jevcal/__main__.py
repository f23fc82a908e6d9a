from jevcal.cli.main import main

main()
