"""The GitHub Action. action.yml runs find_python.py, install.py and then this package."""
