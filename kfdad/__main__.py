from kfdad.cli import main

main()
