from qnetc.cli import main

main()
