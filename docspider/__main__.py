from docspider.cli import main
from docspider.parent import follow_parent

follow_parent()
main()
