"""kafka_restore: from a backup to topics, with each record written once.

    options -> read facts -> choose route -> prepare -> plan -> apply
               (I/O)         (pure)          (I/O)      (pure)  (start, write, verify, finish)

Each step returns a frozen value. `RestoreRequest` is what is asked of one topic, and `TopicFacts` what is there.
`choose_route` gives its `Route`. `TopicRestore` is the prepared work, with its `Offsets`; `Restore` is the planned
change, and `Job` the journal's entry.

The first row that fits is the route. "Merging" is `on_conflict: merge`, or an `undo` that names no `on_conflict`,
which the `rebuild` guard then refuses.

    When                                                   Route      `into` in a saved plan
    Other work is unfinished, or ours cannot be continued  Conflict   The task fails
      with `on_conflict: replace`                          Replace    replaced
    There is no topic                                      Create     new
    This request has an unfinished job                     Resume     unfinished
      whose records missed their offsets, and are alone    Replace    replaced
      whose fillers no cleaner can take, and are alone     Replace    replaced
      which is a merge, and has lost records               Replace    replaced
      whose offsets another producer took, when merging    Merge      merged
    It is finished, and the topic is still as asked        Finished   No entry
    The topic holds records, or is past the first offset   Conflict   The task fails
      with `on_conflict: replace`                          Replace    replaced
      merging, with every record of the backup there       Intact     Only configs may change
      merging otherwise                                    Merge      merged
      with `on_conflict: append` and new offsets           Append     occupied
    It was auto-created in another shape, and is unused    Replace    replaced
    It is empty                                            Fill       empty

A merge that has already deleted its topic is no route but a fact: its source is then two backups read as one.
"""
