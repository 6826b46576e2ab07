#include "thread.h"

#include "require.h"

pthread_t start_thread(void *(*function)(void *), void *argument) {
    pthread_t thread;
    REQUIRE(pthread_create(&thread, nullptr, function, argument) == 0);
    return thread;
}

void *join_thread(pthread_t thread) {
    void *result = nullptr;
    REQUIRE(pthread_join(thread, &result) == 0);
    return result;
}
