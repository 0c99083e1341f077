// Reading the affinity mask and the quotas of control groups, versions 1 and 2.
#include "base/cpu_count.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"

// The first line of a file in `folder`, or nothing.
static Text read_line(const char *folder, const char *name, char *line, int capacity) {
  char path[PATH_MAX + 32];
  snprintf(path, sizeof path, "%s/%s", folder, name);
  FILE *file = fopen(path, "re");
  if (!file) {
    return text_from("");
  }
  const char *read = fgets(line, capacity, file);
  fclose(file);
  return text_trim(text_from(read ? read : ""));
}

static int quota_of_group(const char *folder, bool is_unified) {
  char lines[2][64];
  Text quota_text;
  Text period_text;
  if (is_unified) {
    period_text = read_line(folder, "cpu.max", lines[0], sizeof lines[0]);
    quota_text = text_split(&period_text, ' ');
  } else {
    quota_text = read_line(folder, "cpu.cfs_quota_us", lines[0], sizeof lines[0]);
    period_text = read_line(folder, "cpu.cfs_period_us", lines[1], sizeof lines[1]);
  }
  int64_t quota = 0;
  int64_t period = 0;
  if (!text_to_integer(quota_text, &quota) || !text_to_integer(period_text, &period) ||
      quota <= 0 || period <= 0) {
    return INT_MAX;
  }
  return (int)MIN((quota - 1) / period + 1, INT_MAX);
}

static bool lists_cpu(Text controllers) {
  while (controllers.size > 0) {
    if (text_is(text_split(&controllers, ','), "cpu")) {
      return true;
    }
  }
  return false;
}

// A line reads "ID:CONTROLLERS:PATH", with no controllers in version 2. Inside a container the
// group itself is mounted at the root, which the walk upwards reaches last.
static int quota_of_membership(Text line, const char *root) {
  text_split(&line, ':');
  Text controllers = text_split(&line, ':');
  bool is_unified = controllers.size == 0;
  if (!is_unified && !lists_cpu(controllers)) {
    return INT_MAX;
  }
  char folder[PATH_MAX];
  int mount_length = snprintf(folder, sizeof folder, "%s%s", root, is_unified ? "" : "/cpu");
  if (mount_length < 0 || mount_length >= PATH_MAX) {
    return INT_MAX;
  }
  char *group = folder + mount_length;
  snprintf(group, (size_t)(PATH_MAX - mount_length), "%.*s", TEXT_ARGUMENTS(line));
  int tightest = quota_of_group(folder, is_unified);
  for (char *slash = strrchr(group, '/'); slash; slash = strrchr(group, '/')) {
    *slash = '\0';
    int quota = quota_of_group(folder, is_unified);
    tightest = MIN(tightest, quota);
  }
  return tightest;
}

int cpu_count_quota(const char *membership_path, const char *root) {
  FILE *file = fopen(membership_path, "re");
  if (!file) {
    return INT_MAX;
  }
  int tightest = INT_MAX;
  char line[PATH_MAX];
  while (fgets(line, sizeof line, file)) {
    int quota = quota_of_membership(text_trim(text_from(line)), root);
    tightest = MIN(tightest, quota);
  }
  fclose(file);
  return tightest;
}

int cpu_count_usable(void) {
  cpu_set_t mask;
  int count = sched_getaffinity(0, sizeof mask, &mask) == 0 ? CPU_COUNT(&mask)
                                                            : (int)sysconf(_SC_NPROCESSORS_ONLN);
  int quota = cpu_count_quota("/proc/self/cgroup", "/sys/fs/cgroup");
  return MAX(MIN(count, quota), 1);
}
