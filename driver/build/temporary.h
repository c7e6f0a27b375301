/* Temporary folders, which go even if a signal such as Ctrl-C ends the compiler. */
#ifndef DRIVER_BUILD_TEMPORARY_H
#define DRIVER_BUILD_TEMPORARY_H

/* Gives an absolute path for the caller to free, or NULL after a message. */
char *temporary_folder_make(void);
/* Removes it with all that it holds. */
void temporary_folder_remove(const char *folder);

#endif
