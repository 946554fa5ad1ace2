"""From a package's name and version to its documentation."""
