// How many processors this process may keep busy.
#pragma once

// The processors in the affinity mask, or fewer if a control group's quota says so.
int cpu_count_usable(void);

// The tightest quota, in processors rounded up, on the control groups that `membership_path` lists
// (/proc/self/cgroup) and on their ancestors under `root` (/sys/fs/cgroup). INT_MAX if none.
int cpu_count_quota(const char *membership_path, const char *root);
