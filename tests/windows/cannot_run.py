"""The quick tests that other systems skip, by reason. Text after a name picks the cases whose id has it."""

import sys

OUTSIDE_LINUX = {
    "only Linux tells when a program wrote": """
        test_a_hand_edit_to_the_very_file_that_a_call_wrote_is_asked_about
        test_a_merge_owns_nothing_that_is_saved_while_the_tests_after_it_run
        test_a_formatter_owns_only_changes_of_layout
        test_a_save_that_the_call_writes_over_afterwards_is_asked_about
        test_a_save_into_a_new_ignored_folder_during_the_call_that_made_it_is_asked_about
        test_a_slow_scripts_own_file_is_undone_without_a_question moment
    """,
}
ON_WINDOWS = {
    "`track` does not read a command's output there": """
        test_a_slow_scripts_own_file_is_undone_without_a_question output
    """,
    "its huge file would not be sparse": """
        test_a_huge_file_is_never_read_and_a_created_one_is_moved_aside
    """,
    "it makes a link, which takes a privilege on Windows": """
        test_nothing_in_the_folder_escapes ln -s
        test_directories_and_ids_are_mapped_into_this_clone
        test_a_path_through_a_symlink_is_refused_even_one_that_the_journal_makes
        test_a_case_only_rename_is_undone_where_case_is_folded
        test_every_kind_of_change_goes_back_exactly_and_undo_brings_it_all_again
        test_nested_repositories_have_their_files_covered_and_never_their_git
        test_nothing_is_written_through_a_symlink_that_someone_put_there
        test_a_symlinked_folder_is_never_written_through
        test_a_planted_symlink_leads_no_write_out_of_the_private_store
        test_a_pattern_over_links_that_lead_in_a_circle_is_read_at_once
        test_a_pnpm_upgrade_keeps_the_store_entry_that_it_now_needs
        test_nothing_outside_the_sessions_folder_is_deleted_whatever_its_id
        test_open_takes_only_paths_in_the_worktree_and_uses_no_shell
        test_a_private_files_contents_are_withheld_and_the_file_is_named "link"
        test_a_junction_is_removed_without_what_it_leads_to
    """,
    "Windows has no permission bits": """
        test_an_unreadable_path_is_uncovered_and_never_written
        test_a_teammate_applies_uncommitted_work
        test_a_shared_change_of_mode_is_told_from_the_file_as_it_was
        test_work_committed_in_a_nested_repository_or_as_a_mode_stays
    """,
    "Windows takes no such file name": """
        test_a_finding_gives_place_kind_and_fix_and_never_the_value
        test_awkward_names [x]*
        test_awkward_names :(top)
        test_awkward_names break
        test_awkward_names slash
        test_awkward_names caf
        test_a_file_whose_name_git_quotes_is_blamed
        test_a_home_with_backslashes_in_its_path_is_text_and_no_template g<1>
    """,
    "it names one of Unix's system files": """
        test_what_git_would_publish_and_what_only_names_a_private_file_stay /etc/
    """,
    "the catalogue has Linux's words for system errors": """
        test_every_message_has_chinese
        test_the_compiled_catalogue_is_current
    """,
    "it needs Unix's processes": """
        test_a_transcript_goes_through_gits_pager_on_a_terminal
        test_a_gui_client_with_no_path_or_terminal_is_protected_in_a_linked_worktree
        test_a_writer_that_forks_away_after_its_call_is_still_the_sessions_job
        test_a_persons_own_window_in_the_agents_tmux_stays
    """,
    "it runs a CI template as a Linux runner has it": """
        test_a_template_writes_the_story_of_a_forks_pull_request
        test_a_template_writes_nothing_when_a_save_in_the_fork_has_a_secret
        test_a_template_does_not_publish_a_retracted_session_from_a_forks_branch
        test_the_ci_templates_scripts_reject_a_leak
        test_the_ci_templates_pass_a_sealed_repository_with_no_earlier_commit
    """,
}
BY_REASON = {"linux": {}, "win32": OUTSIDE_LINUX | ON_WINDOWS}.get(sys.platform, OUTSIDE_LINUX)
ENTRIES = [
    (*line.strip().partition(" ")[::2], reason)
    for reason, lines in BY_REASON.items()
    for line in lines.strip().splitlines()
]


def reason_for(item):
    reasons = (reason for name, case, reason in ENTRIES if item.originalname == name and case in item.name)
    return next(reasons, None)
