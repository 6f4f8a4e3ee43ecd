from tickgate.cli import main

main()
