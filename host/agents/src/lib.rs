//! Events, verdicts, and each agent's dialect of them.
