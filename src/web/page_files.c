#include "web/page_files.h"

#include "base/embed.h"
#include "base/integer.h"
#include "config.h"

#include <string.h>

EMBED_FILE(page_index, PAGE_DIRECTORY "index.html");
EMBED_FILE(page_style, PAGE_DIRECTORY "style.css");
EMBED_FILE(page_icon, PAGE_DIRECTORY "icon.svg");
EMBED_FILE(page_main, PAGE_DIRECTORY "main.js");
EMBED_FILE(page_api, PAGE_DIRECTORY "api.js");
EMBED_FILE(page_dom, PAGE_DIRECTORY "dom.js");
EMBED_FILE(page_picture, PAGE_DIRECTORY "picture.js");
EMBED_FILE(page_overview, PAGE_DIRECTORY "overview.js");
EMBED_FILE(page_camera, PAGE_DIRECTORY "camera.js");
EMBED_FILE(page_overlay, PAGE_DIRECTORY "overlay.js");
EMBED_FILE(page_shapes, PAGE_DIRECTORY "shapes.js");
EMBED_FILE(page_editor, PAGE_DIRECTORY "editor.js");
EMBED_FILE(page_settings, PAGE_DIRECTORY "settings.js");
EMBED_FILE(page_states, PAGE_DIRECTORY "states.js");
EMBED_FILE(page_events, PAGE_DIRECTORY "events.js");
EMBED_FILE(page_add, PAGE_DIRECTORY "add.js");

#define SCRIPT "text/javascript; charset=utf-8"

static const struct page_file files[] = {
    {"/", "text/html; charset=utf-8", page_index},
    {"/style.css", "text/css; charset=utf-8", page_style},
    {"/icon.svg", "image/svg+xml", page_icon},
    {"/main.js", SCRIPT, page_main},
    {"/api.js", SCRIPT, page_api},
    {"/dom.js", SCRIPT, page_dom},
    {"/picture.js", SCRIPT, page_picture},
    {"/overview.js", SCRIPT, page_overview},
    {"/camera.js", SCRIPT, page_camera},
    {"/overlay.js", SCRIPT, page_overlay},
    {"/shapes.js", SCRIPT, page_shapes},
    {"/editor.js", SCRIPT, page_editor},
    {"/settings.js", SCRIPT, page_settings},
    {"/states.js", SCRIPT, page_states},
    {"/events.js", SCRIPT, page_events},
    {"/add.js", SCRIPT, page_add},
};

const struct page_file *page_file_find(const char *path) {
    for (size_t i = 0; i < COUNT_OF(files); i++)
        if (!strcmp(files[i].path, path))
            return &files[i];
    return NULL;
}
