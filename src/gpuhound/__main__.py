from gpuhound.cli import main

main()
