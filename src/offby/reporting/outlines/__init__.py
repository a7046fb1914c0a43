"""The blocks of the terminal and Markdown output, for results whose text is attached."""
