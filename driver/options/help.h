#ifndef DRIVER_OPTIONS_HELP_H
#define DRIVER_OPTIONS_HELP_H

extern const char driver_help[];

#endif
