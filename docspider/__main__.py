from docspider.cli import main

main()
