//! Whole-system tests. The programs, gRPC, Redis, containers and databases are real; only the model
//! is scripted, on loopback.

mod access;
mod bad_input;
mod bench;
mod building;
mod cheating;
mod cluster;
mod disputes;
mod escalation;
mod example;
mod interruption;
mod limits;
mod observing;
mod own_stack;
mod pages;
mod prds;
mod review;
mod sandbox;
mod stacks;
mod storage;
mod whole_app;
