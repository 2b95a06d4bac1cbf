from mcp_frontend.main import main

main()
