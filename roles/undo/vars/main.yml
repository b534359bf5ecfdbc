---
# Never false: that would overrule a check_mode set on the play.
_undo_check_mode: "{{ omit if _undo_input.execute else true }}"
