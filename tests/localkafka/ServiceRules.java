import java.io.IOException;
import java.io.Reader;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.errors.InvalidConfigurationException;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.server.policy.AlterConfigPolicy;
import org.apache.kafka.server.policy.CreateTopicPolicy;

/** Enforces the rules in the file that `rules.file` names, read anew each time. services.yml explains them. */
public class ServiceRules implements CreateTopicPolicy, AlterConfigPolicy {
    private static final String POLICY = "cleanup.policy";
    private Path file;
    private String ownAddress;
    private Admin admin;

    public void configure(Map<String, ?> settings) {
        file = Path.of(String.valueOf(settings.get("rules.file")));
        ownAddress = String.valueOf(settings.get("listeners")).replaceAll(".*\\bPLAINTEXT://([^,\\]]+).*", "$1");
    }

    public void close() {}

    public void validate(CreateTopicPolicy.RequestMetadata request) {
        if (request.topic().startsWith("__")) return;
        Properties rules = rules();
        Map<String, String> configs = request.configs();
        checkKeys(rules.getProperty("create_keys"), configs);
        checkValues(rules, configs);
        boolean compacted = configs.getOrDefault(POLICY, "").contains("compact");
        if (rules.containsKey("tiered_by_default") && compacted && !"false".equals(configs.get("remote.storage.enable")))
            throw new InvalidConfigurationException("Remote log storage is unsupported for compacted topics");
    }

    public void validate(AlterConfigPolicy.RequestMetadata request) {
        // KRaft asks this policy about a creation too.
        if (Arrays.stream(new Throwable().getStackTrace()).anyMatch(at -> at.getMethodName().startsWith("createTopic")))
            return;
        if (request.resource().type() != ConfigResource.Type.TOPIC) return;
        Properties rules = rules();
        checkKeys(rules.getProperty("alter_keys"), request.configs());
        checkValues(rules, request.configs());
        String policy = request.configs().get(POLICY);
        if (rules.containsKey("policy_by_steps") && policy != null && policy.contains(",")
                && policyOf(request.resource()).equals("delete"))
            throw new InvalidConfigurationException("Altering cleanup.policy from delete to compact,delete is not allowed");
    }

    private static void checkKeys(String allowed, Map<String, String> configs) {
        for (String key : configs.keySet())
            if (allowed != null && !List.of(allowed.split(",")).contains(key))
                throw new InvalidConfigurationException("Config property '" + key + "' cannot be set");
    }

    private static void checkValues(Properties rules, Map<String, String> configs) {
        configs.forEach((key, value) -> {
            String least = rules.getProperty("least." + key);
            if (least != null && value != null && Long.parseLong(value) < Long.parseLong(least))
                throw new PolicyViolationException("Config property '" + key + "' must be at least " + least);
        });
    }

    /** A policy is told only the new values. The broker answers from its cache, so this does not wait for us. */
    private String policyOf(ConfigResource topic) {
        if (admin == null) admin = Admin.create(Map.of("bootstrap.servers", ownAddress));
        try {
            return admin.describeConfigs(List.of(topic)).all().get(30, TimeUnit.SECONDS).get(topic).get(POLICY).value();
        } catch (Exception error) {
            throw new IllegalStateException(error);
        }
    }

    private Properties rules() {
        Properties rules = new Properties();
        try (Reader reader = Files.newBufferedReader(file)) {
            rules.load(reader);
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
        return rules;
    }
}
