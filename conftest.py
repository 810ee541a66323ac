"""nbval compares the data behind each figure, not its pixels, which differ between platforms."""


def pytest_collectstart(collector):
    if hasattr(collector, "sanitize_patterns"):
        collector.sanitize_patterns[r"data:image/svg\+xml;base64,[\w+/=]+"] = "PICTURE"
