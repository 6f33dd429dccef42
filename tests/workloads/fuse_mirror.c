/*
 * fuse_mirror SOURCE MOUNT: shows a directory through FUSE, with nothing cached. From SIGUSR1 to
 * SIGUSR2 it takes requests and answers none, so that not even SIGKILL ends those who wait.
 */
#define FUSE_USE_VERSION 31

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fuse3/fuse.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static int source;
static volatile sig_atomic_t is_dead;

static void switch_state(int number)
{
    is_dead = number == SIGUSR1;
    write(STDOUT_FILENO, "done\n", 5);
}

/* The path within the source, once the mount answers. */
static const char *await(const char *path)
{
    while (is_dead)
        usleep(10000);
    return path[1] ? path + 1 : ".";
}

static int result_of(long result)
{
    return result < 0 ? -errno : (int)result;
}

static void *start(struct fuse_conn_info *connection, struct fuse_config *config)
{
    (void)connection;
    config->attr_timeout = config->entry_timeout = 0;
    config->use_ino = config->kernel_cache = 1;
    write(STDOUT_FILENO, "ready\n", 6);
    return NULL;
}

static int get_status(const char *path, struct stat *status, struct fuse_file_info *file)
{
    (void)file;
    return result_of(fstatat(source, await(path), status, 0));
}

static int open_file(const char *path, struct fuse_file_info *file)
{
    int fd = openat(source, await(path), file->flags, 0644);
    file->fh = (uint64_t)fd;
    return fd < 0 ? -errno : 0;
}

static int create_file(const char *path, mode_t mode, struct fuse_file_info *file)
{
    (void)mode;
    return open_file(path, file);
}

static int read_file(const char *path, char *bytes, size_t size, off_t offset,
                     struct fuse_file_info *file)
{
    await(path);
    return result_of(pread((int)file->fh, bytes, size, offset));
}

static int write_file(const char *path, const char *bytes, size_t size, off_t offset,
                      struct fuse_file_info *file)
{
    await(path);
    return result_of(pwrite((int)file->fh, bytes, size, offset));
}

static int flush_file(const char *path, struct fuse_file_info *file)
{
    (void)file;
    await(path);
    return 0;
}

static int release_file(const char *path, struct fuse_file_info *file)
{
    (void)path;
    return result_of(close((int)file->fh));
}

static int list(const char *path, void *listing, fuse_fill_dir_t add, off_t offset,
                struct fuse_file_info *file, enum fuse_readdir_flags flags)
{
    (void)offset, (void)file, (void)flags;
    DIR *entries = fdopendir(openat(source, await(path), O_RDONLY | O_DIRECTORY));
    if (!entries)
        return -errno;
    for (struct dirent *entry; (entry = readdir(entries));)
        add(listing, entry->d_name, &(struct stat){.st_ino = entry->d_ino}, 0, 0);
    return closedir(entries);
}

int main(int count, char **arguments)
{
    static const struct fuse_operations operations = {.init = start,
                                                      .getattr = get_status,
                                                      .open = open_file,
                                                      .create = create_file,
                                                      .read = read_file,
                                                      .write = write_file,
                                                      .flush = flush_file,
                                                      .release = release_file,
                                                      .readdir = list};
    if (count != 3 || (source = open(arguments[1], O_RDONLY | O_DIRECTORY)) < 0)
        return 2;
    struct sigaction action = {.sa_handler = switch_state, .sa_flags = SA_RESTART};
    sigaction(SIGUSR1, &action, NULL);
    sigaction(SIGUSR2, &action, NULL);
    char *options[] = {arguments[0], "-f", "-o", "max_threads=200,max_idle_threads=10",
                       arguments[2], NULL};
    return fuse_main(5, options, &operations, NULL);
}
