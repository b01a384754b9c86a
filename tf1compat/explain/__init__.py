"""Shows a script's own input and training step beside their new forms, with the traps in porting them.

`pipelines` and `training` are the two jobs. The new code is what `migrate` would write, and `listing` ties its
statements to the old ones. `terminal`, `diagrams` and `page` are the formats.
"""
