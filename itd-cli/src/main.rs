//! The itd command: call итд.com from a terminal or a script.

fn main() {}
