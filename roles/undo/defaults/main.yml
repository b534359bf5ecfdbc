---
undo_execute: false
undo_abandon: false
undo_require_plan: false
