//! Whole-system tests. The programs, gRPC, Redis, containers and databases are real; only the model
//! is scripted, on loopback.

mod access;
mod bad_input;
mod bench;
mod building;
mod change;
mod cheating;
mod cluster;
mod command;
mod dashboard;
mod deploy;
mod devcontainer;
mod diagrams;
mod disputes;
mod escalation;
mod eval;
mod example;
mod extras;
mod interruption;
mod limits;
mod migrations;
mod notifying;
mod observing;
mod own_stack;
mod pages;
mod planning;
mod planning_large;
mod prds;
mod report;
mod review;
mod sandbox;
mod stacks;
mod storage;
mod terminal;
mod verify;
mod whole_app;
