/* Built as a library that does not define malloc, and as a static program. */
int main(void) {
    return 0;
}
