//! Unofficial typed backend client for the Chastify Extensions API.
