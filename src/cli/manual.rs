//! One manual page for the program and all its commands.

use clap_mangen::Man;

pub fn page(mut command: clap::Command) -> String {
    command = command.disable_help_subcommand(true);
    command.build();
    let mut page = rendered(|out| Man::new(command.clone()).render(out));
    for subcommand in command.get_subcommands() {
        let man = Man::new(subcommand.clone());
        let sections = rendered(|out| {
            man.render_synopsis_section(out)?;
            man.render_description_section(out)?;
            man.render_options_section(out)
        });
        page += &format!(".SH \"PARAMCHECK {}\"\n", subcommand.get_name().to_uppercase());
        page += &sections.replace("\n.SH ", "\n.SS ");
    }
    page
}

fn rendered(render: impl FnOnce(&mut Vec<u8>) -> std::io::Result<()>) -> String {
    let mut bytes = Vec::new();
    render(&mut bytes).expect("writing to memory succeeds");
    String::from_utf8_lossy(&bytes).into_owned()
}
