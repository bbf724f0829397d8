"""What trains every task: the base class, its objectives, replicas and the allocator."""
