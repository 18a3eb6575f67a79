from cortexfit.cli import main

main()
