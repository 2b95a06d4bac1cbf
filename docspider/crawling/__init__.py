"""One source's crawl. From the outside in: `walk` visits addresses, `fetch` gets each one's answer, `assembler`
completes a page from several downloads, and `downloads` makes the requests.
"""
