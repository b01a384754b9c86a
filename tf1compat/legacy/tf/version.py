"""Scripts branch on the version, and must take the branch written for the API that they are given."""

VERSION = "1.15.5"
