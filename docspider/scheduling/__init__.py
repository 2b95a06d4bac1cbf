"""The user's own timer, which crawls what is due.

Every system's timer starts `python -m docspider.scheduling FOLDER`. That folder holds the settings, the secrets and the
last crawl's output, because Task Scheduler can neither set variables nor keep output.
"""
