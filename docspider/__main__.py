from docspider.cli import main
from docspider.parent import end_with_parent

end_with_parent()
main()
