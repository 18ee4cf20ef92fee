//! Polls in posts.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::posts::Post;
use super::refusal::Refusal;
use super::wire::{Answer, body, data, sql_time};
use super::world::{Id, World, new_id};
use crate::call::Call;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Poll {
    #[serde(skip, default = "new_id")]
    id: Id,
    question: String,
    options: Vec<Choice>,
    multiple_choice: bool,
    /// The options that each account chose.
    #[serde(skip)]
    votes: HashMap<Id, Vec<Id>>,
}

#[derive(Deserialize)]
struct Choice {
    #[serde(skip, default = "new_id")]
    id: Id,
    text: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct PollView<'a> {
    id: &'a Id,
    post_id: &'a Id,
    question: &'a str,
    options: Vec<ChoiceView<'a>>,
    multiple_choice: bool,
    total_votes: usize,
    has_voted: bool,
    voted_option_ids: &'a [Id],
    created_at: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ChoiceView<'a> {
    id: &'a Id,
    text: &'a str,
    position: usize,
    votes_count: usize,
}

impl Poll {
    pub(super) fn check(&self) -> Result<(), Refusal> {
        let mut texts = self.options.iter().map(|option| &option.text).chain([&self.question]);
        if !(2..=10).contains(&self.options.len()) || texts.any(|text| text.trim().is_empty()) {
            return Err(Refusal::invalid("A poll has a question and 2 to 10 options, none blank"));
        }
        Ok(())
    }
}

impl Post {
    pub(super) fn poll_view(&self, viewer: Option<&Id>) -> Option<PollView<'_>> {
        let poll = self.poll.as_ref()?;
        let voted = viewer.and_then(|viewer| poll.votes.get(viewer));
        let options = poll.options.iter().enumerate().map(|(position, Choice { id, text })| {
            let votes_count = poll.votes.values().filter(|chosen| chosen.contains(id)).count();
            ChoiceView { id, text, position, votes_count }
        });
        Some(PollView {
            id: &poll.id,
            post_id: &self.id,
            question: &poll.question,
            options: options.collect(),
            multiple_choice: poll.multiple_choice,
            total_votes: poll.votes.len(),
            has_voted: voted.is_some(),
            voted_option_ids: voted.map_or(&[], Vec::as_slice),
            created_at: sql_time(self.created_at),
        })
    }
}

pub(super) fn vote(world: &mut World, call: &Call) -> Answer {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Vote {
        option_ids: Vec<Id>,
    }

    let (me, Vote { option_ids }) = (world.caller(call)?, body(call)?);
    let post = world.post_mut(call.target())?;
    let poll = post.poll.as_mut().ok_or(Refusal::not_found("The post has no poll"))?;
    let most = if poll.multiple_choice { poll.options.len() } else { 1 };
    let known = option_ids.iter().all(|id| poll.options.iter().any(|option| option.id == *id));
    if !known || !(1..=most).contains(&option_ids.len()) {
        return Err(Refusal::invalid("The poll does not allow this choice"));
    }
    poll.votes.insert(me.clone(), option_ids);
    data(post.poll_view(Some(&me)))
}
