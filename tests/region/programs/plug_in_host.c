/* Usage: plug_in_host close|keep PLUG_IN... Loads and runs each plug-in on a new thread. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static int should_close;

static void *load_and_run(void *path)
{
    void *plug_in = dlopen(path, RTLD_NOW);

    if (!plug_in)
        abort();
    ((void (*)(void))dlsym(plug_in, "run_plug_in"))();
    if (should_close)
        dlclose(plug_in);
    return NULL;
}

int main(int argc, char **argv)
{
    should_close = strcmp(argv[1], "close") == 0;
    for (int i = 2; i < argc; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, load_and_run, argv[i]);
        pthread_join(thread, NULL);
    }
}
