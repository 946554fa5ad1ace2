from goalcrawl.cli import main

main()
