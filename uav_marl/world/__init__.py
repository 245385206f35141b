"""What all scenarios share: settings, random streams, users on the ground, the fleet, and the simulator's frame."""
