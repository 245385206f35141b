"""Studies: their files, tables, figures and reports. Training their methods is in `uav_marl.training.studies`."""
