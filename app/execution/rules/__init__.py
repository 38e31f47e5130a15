"""Pure decisions about a run. They change the working copy and note what happened; `service` stores it."""
