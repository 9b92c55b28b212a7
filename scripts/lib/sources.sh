# shellcheck shell=bash
# Lists the project's own files, committed or not, one a line. Run these from the checkout's root.

# project_files PATHSPEC...
project_files() {
    local file
    git ls-files --cached --others --exclude-standard -- "$@" | while read -r file; do
        [[ ! -f $file ]] || echo "$file"
    done
}

# cpp_files [PATH...]
cpp_files() {
    project_files "$@" | sed -n '/\.[ch]pp$/p'
}

# shell_files [PATH...]
shell_files() {
    project_files "$@" | xargs --no-run-if-empty --delimiter='\n' \
        awk 'FNR == 1 && /^#!.*sh$|^# shellcheck shell=/ { print FILENAME } { nextfile }'
}
