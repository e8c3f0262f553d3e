from fitgate.cli import main

main()
