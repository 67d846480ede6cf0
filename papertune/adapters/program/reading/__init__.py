"""From what a program prints and logs to its curve and its result.

    spelling    a line rewritten so that each number follows its own label
    fields      a line's numbers, each with the words that label it; `columns` does so for tables
    places      where in the training a line stands: its epoch, step, fold, rank and heading
    sightings   the fields that a metric's name matches
    series      the sightings of one label and one kind of line, one for each evaluation
    choice      the series that a name means, or else the `refusal` that shows each reading
    epochs      that series' evaluations as epochs
    scoring     all of that for a trial's metrics, as the output arrives

Nothing here reads a file or a process, so a transcript gives what the live program gave.
"""
