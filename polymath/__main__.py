from polymath.cli import main

main()
