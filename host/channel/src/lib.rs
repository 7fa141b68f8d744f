//! Both ends of the proved loopback channel between client and daemon.
